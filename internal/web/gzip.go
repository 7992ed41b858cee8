package web

import (
	"io"
	"net/http"

	"github.com/go-chi/chi/v5/middleware"
	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"
)

// compressed gzips pages of metrics. The default level takes more memory and time than a scrape is worth.
func compressed(next http.Handler) http.Handler {
	// A compressor takes most of a megabyte. A pool would lose it between two scrapes, and each would make it anew.
	spare := make(chan *gzip.Writer, 1)
	compressor := middleware.NewCompressor(gzip.BestSpeed, "text/plain", expfmt.ProtoType)
	compressor.SetEncoder("gzip", func(w io.Writer, level int) io.Writer {
		var z *gzip.Writer
		select {
		case z = <-spare:
			z.Reset(w)
		default:
			z, _ = gzip.NewWriterLevel(w, level) // the level is valid
		}
		return borrowed{z, spare}
	})
	return compressor.Handler(next)
}

// borrowed is a compressor that becomes the spare one when it is closed.
type borrowed struct {
	z     *gzip.Writer
	spare chan<- *gzip.Writer
}

func (b borrowed) Write(p []byte) (int, error) { return b.z.Write(p) }

func (b borrowed) Close() error {
	err := b.z.Close()
	select {
	case b.spare <- b.z:
	default:
	}
	return err
}
