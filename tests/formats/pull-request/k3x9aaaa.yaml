id: k3x9aaaa
seq: 1
created: '2027-01-02T15:00:00Z'
key: github:pull:acme/widgets#7
number: 7
url: https://github.com/acme/widgets/pull/7
target: main
draft: true
earlier: 5
described: 0f3a5c7e9b1d2468
failing: [test]
ci_rounds: 2
trouble: rewritten
reason: someone force-pushed its branch covey/k3x9aaaa-a-crash.
