id: y53svukbjzx4
seq: 1
created: 2027-01-02T18:50:58Z
key: "zammad:ticket:81"
source: zammad
task: a7zgksad
turn: j9vv4t3v
state: held
internal: true
since: 1
purpose: filing
sealed: a5a4f11717c59495aa19ac570cbc29ac4ec90652ee3e50dc332a3a00b0506415a00d755e620a9cb5153f126272093ae98983659d44574c00a1bc9af00c
reading: {posts: ["article:104"], first_asked: 2027-01-02T18:30:57.767000Z}
