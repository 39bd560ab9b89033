id: z56jb4sn
seq: 2
created: 2027-01-02T13:55:17Z
body: Second
steps: [{role: worker}]
budget: {}
after: n6zj8ed2
