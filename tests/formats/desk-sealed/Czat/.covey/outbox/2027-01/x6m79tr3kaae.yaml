id: x6m79tr3kaae
seq: 2
created: 2027-01-02T15:19:32Z
key: "zammad:ticket:81"
source: zammad
task: r7prmcwt
turn: z9kbkdrp
state: queued
internal: true
since: 1
purpose: filing
after: f3kkkn5jjjhr
sealed: "0bd05e7de57cb0ea9211f3d3c7d60521731203948cd192437ceb75fa050aee1ace30debe20ae251b4122d37fea"
reading: {posts: ["article:104"], first_asked: 2027-01-02T15:19:29.754000Z}
