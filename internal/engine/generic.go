package engine

import "elanad/internal/protocol"

// Generic is any server that is not recognised, hosted APIs and gateways included. It gets OpenAI's own fields alone.
var Generic = &Engine{
	Name: "generic",
	dialect: func(api *protocol.API, _ string) protocol.Dialect {
		return protocol.Dialect{MaxCompletionTokens: api == protocol.OpenAIChat}
	},
	MetricsPath: "/metrics", // a gateway may pass on those of the server behind it
}
