package modelsize

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// splitShard reads a name such as model-00002-of-00003.gguf. The count is 0 for a file that is no shard.
func splitShard(name string) (stem string, count int) {
	const numbers = len("-00001-of-00001")
	base := strings.TrimSuffix(name, path.Ext(name))
	if len(base) < numbers {
		return name, 0
	}
	stem, suffix := base[:len(base)-numbers], base[len(base)-numbers:]
	index, total, _ := strings.Cut(suffix[1:], "-of-")
	_, indexErr := strconv.ParseUint(index, 10, 32)
	parsed, totalErr := strconv.ParseUint(total, 10, 32)
	if suffix[0] != '-' || len(total) != 5 || indexErr != nil || totalErr != nil {
		return name, 0
	}
	return stem, int(parsed)
}

func shardName(stem string, index, count int, ending string) string {
	return fmt.Sprintf("%s-%05d-of-%05d%s", stem, index, count, ending)
}

// firstShard stands for all the files of the model that this one belongs to.
func firstShard(name string) string {
	if stem, count := splitShard(name); count > 0 {
		return shardName(stem, 1, count, path.Ext(name))
	}
	return name
}

// shardNames lists all the files of the model that this one belongs to.
func shardNames(name string) (names []string) {
	stem, count := splitShard(name)
	if count == 0 {
		return []string{name}
	}
	for i := range count {
		names = append(names, shardName(stem, i+1, count, path.Ext(name)))
	}
	return names
}
