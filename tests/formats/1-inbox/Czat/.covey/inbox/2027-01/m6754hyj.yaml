id: m6754hyj
seq: 5
created: 2027-01-02T15:34:19Z
body: "> own quote"
to: lead
state: task
entry: "5cbcc812c84ebc2e"
origin: cc37df9beb53
task: k6tdpu29
