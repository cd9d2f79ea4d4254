package httpserver

// getMaxConnections returns the fixed limit, since Windows has no descriptor limit per process.
func getMaxConnections() int { return maxConnections }
