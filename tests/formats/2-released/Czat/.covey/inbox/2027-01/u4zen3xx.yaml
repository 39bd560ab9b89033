id: u4zen3xx
seq: 1
created: 2027-01-02T18:30:57Z
body: "Never write about Jan Sikorski, please."
to: support
state: task
entry: "2c4925ccc18ab136"
task: q7xxdcpx
