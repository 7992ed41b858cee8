package hub

import (
	"strings"
)

// Name is a model on the hub.
type Name struct {
	// Repository is OWNER/NAME. The oldest models have no owner.
	Repository string
	Revision   string
	// GGUF picks among the repository's GGUF files: a path in it, or a quantisation such as Q4_K_M.
	GGUF string
}

// ParseName reads OWNER/NAME, then /FILE.gguf or :QUANTISATION, then @REVISION. All but NAME are optional.
func ParseName(text string) (name Name, ok bool) {
	for _, prefix := range []string{defaultEndpoint + "/", "huggingface.co/", "hf.co/"} {
		text = strings.TrimPrefix(text, prefix)
	}
	text, revision, pinned := strings.Cut(text, "@")
	if !pinned {
		revision = "main"
	}
	repository, quantisation, picked := strings.Cut(text, ":")
	if !plainPath(repository) || !plainPath(revision) || picked && !plainPath(quantisation) {
		return Name{}, false
	}
	parts := strings.SplitN(repository, "/", 3)
	inside := len(parts) == 3
	if inside != strings.HasSuffix(repository, ".gguf") || inside && picked {
		return Name{}, false
	}
	if inside {
		return Name{Repository: parts[0] + "/" + parts[1], Revision: revision, GGUF: parts[2]}, true
	}
	return Name{Repository: repository, Revision: revision, GGUF: quantisation}, true
}

// plainPath reports whether the path is safe in a URL, and cannot lead out of a folder.
func plainPath(path string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	for part := range strings.SplitSeq(path, "/") {
		if part == "" || part[0] == '.' || strings.Trim(part, allowed) != "" {
			return false
		}
	}
	return true
}
