id: t2v5tuvd
seq: 1
created: 2027-01-02T15:47:09Z
project: shop
title: Count on
branch: covey/t2v5tuvd-count-on
start: "8279136bdc257242205ad468a70725f8719723fe"
head: "7c0110846dc60e133d5c893b7f789c94205b313e"
bundles: ["7c0110846dc60e133d5c893b7f789c94205b313e"]
