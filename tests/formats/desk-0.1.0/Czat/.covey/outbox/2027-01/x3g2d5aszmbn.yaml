id: x3g2d5aszmbn
seq: 1
created: 2027-01-02T15:19:29Z
body: Plug it in.
key: "zammad:ticket:81"
source: zammad
task: e2y95egc
turn: s9k5p6w5
state: queued
since: 1
