package measure

// ConnectTime is the time to open the connection. It is unknown on one that was kept.
var ConnectTime = &Figure{
	Name:    "connect",
	Unit:    InSeconds,
	Label:   "connect",
	Help:    "Time for DNS, TCP and TLS, which is no part of the other times.",
	Buckets: [2]int{-12, 2},
	Of: func(r *Record) *float64 {
		if r.Setup.Connect <= 0 {
			return nil
		}
		return new(r.Setup.Connect.Seconds())
	},
	Field:  "connect_seconds",
	Column: true,
}
