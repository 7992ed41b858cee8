package measure

// Signature is what a reply says of the model that made it. Each part is "" where the server does not say.
type Signature struct {
	Model, Fingerprint string
	// Weights is a digest of the model's files.
	Weights string
}

// Aspect is a side of what answers that can change.
type Aspect string

// The aspects.
const (
	ModelAspect       Aspect = "model"
	VersionAspect     Aspect = "version"
	FingerprintAspect Aspect = "fingerprint"
)

// Aspects lists them.
var Aspects = []Aspect{ModelAspect, VersionAspect, FingerprintAspect}

// Change is a value that was not seen before, and the one that it followed. Both are safe to show.
type Change struct {
	What     Aspect
	From, To string
}
