id: f3kkkn5jjjhr
seq: 1
created: 2027-01-02T15:19:32Z
key: "zammad:ticket:81"
source: zammad
task: r7prmcwt
turn: z9kbkdrp
state: queued
since: 1
purpose: reply
sealed: "547ae86ef3f6e16a0cad596e7cc650b536193c13658df188ae18a3ed1514b263753a13d387455aef4a94dc6e54"
reading: {posts: ["article:104"], first_asked: 2027-01-02T15:19:29.754000Z}
