package measure

import (
	"encoding/json"
	"errors"
)

// savedSketch is a Sketch in a file.
type savedSketch struct {
	Buckets map[uint32]int `json:"buckets"`
	Sum     float64        `json:"sum"`
}

// Merge counts the other's figures too.
func (s *Sketch) Merge(other *Sketch) {
	if s.buckets == nil {
		s.buckets = map[uint32]int{}
	}
	for bucket, count := range other.buckets {
		s.buckets[bucket] += count
		s.count += count
	}
	s.sum += other.sum
}

// MarshalJSON implements json.Marshaler.
func (s *Sketch) MarshalJSON() ([]byte, error) {
	return json.Marshal(savedSketch{Buckets: s.buckets, Sum: s.sum})
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Sketch) UnmarshalJSON(data []byte) error {
	const mostInBucket, infinite = 1 << 32, 0x7ff << sketchBits
	var saved savedSketch
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	for bucket, count := range saved.Buckets {
		if count < 1 || count > mostInBucket || bucket >= infinite {
			return errors.New("a histogram has a bucket that no run gives")
		}
	}
	*s = Sketch{}
	s.Merge(&Sketch{buckets: saved.Buckets, sum: saved.Sum})
	return nil
}
