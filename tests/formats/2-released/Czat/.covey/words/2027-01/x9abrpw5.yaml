id: x9abrpw5
seq: 1
created: 2027-01-02T18:30:57Z
body: "Never write about Jan Sikorski, please."
state: recorded
to: [support]
receipts: [u4zen3xx]
given: q7xxdcpx
