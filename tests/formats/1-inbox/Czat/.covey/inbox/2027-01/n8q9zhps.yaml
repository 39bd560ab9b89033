id: n8q9zhps
seq: 1
created: 2027-01-02T15:34:19Z
body: "Fix these:"
to: dev
state: task
entry: "5761b2066ded6f33"
origin: cc37df9beb53
task: a7mk6mtx
