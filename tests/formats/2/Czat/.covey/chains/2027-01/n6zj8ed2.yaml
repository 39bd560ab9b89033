id: n6zj8ed2
seq: 1
created: 2027-01-02T13:55:17Z
body: First
steps: [{role: worker}]
budget: {}
task: k2urxdfd
