id: t56dmp2uw2
seq: 1
created: 2027-01-02T18:30:54Z
title: Nightly
at: 2027-01-02T18:30:54.928439Z
task: r85dudpr
chain: u9er85qd
