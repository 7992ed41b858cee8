//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "elanad/test/harness"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	// fileName is the comment that opens a block which the reader is to save.
	fileName        = regexp.MustCompile(`^# (\S+)\n`)
	loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	urlHost         = regexp.MustCompile(`://[^/:\s]+`)
)

// recipe follows a page of docs/recipes as its reader would, in a folder of its own.
type recipe struct {
	t   *testing.T
	dir string
	env []string
	// page is the text, with its durations and counts shortened.
	page string
	// commands is the sh blocks that have not run yet.
	commands []string
	// addresses maps those on the page to those of this test.
	addresses map[string]string
}

// openRecipe takes pairs of a text on the page and what stands in for it. The test must run every sh block.
func openRecipe(t *testing.T, name string, shorter ...string) *recipe {
	page := h.Read(t, "docs/recipes/"+name)
	for i := 0; i < len(shorter); i += 2 {
		h.Contains(t, page, shorter[i])
	}
	path := filepath.Dir(h.Elanad().Path) + string(os.PathListSeparator) + os.Getenv("PATH")
	r := &recipe{
		t:         t,
		dir:       t.TempDir(),
		env:       append(os.Environ(), "PATH="+path, "no_proxy=127.0.0.1"),
		page:      strings.NewReplacer(shorter...).Replace(page),
		addresses: map[string]string{},
	}
	r.commands = r.blocks("sh")
	t.Cleanup(func() {
		if len(r.commands) > 0 && !t.Failed() {
			t.Errorf("these commands of %s were never run: %q", name, r.commands)
		}
	})
	return r
}

func (r *recipe) blocks(language string) (texts []string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(r.page, -1) {
		if block[1] == language {
			texts = append(texts, block[2])
		}
	}
	return texts
}

// serve says which running server an address on the page stands for.
func (r *recipe) serve(onPage, url string) { r.addresses[onPage] = strings.TrimPrefix(url, "http://") }

// address gives a free one for any that has no server, so that no command reaches a port that is not the test's.
func (r *recipe) address(onPage string) string {
	if r.addresses[onPage] == "" {
		r.addresses[onPage] = h.FreeAddress(r.t)
	}
	return r.addresses[onPage]
}

func (r *recipe) localize(text string) string {
	for _, host := range urlHost.FindAllString(text, -1) {
		if host != "://127.0.0.1" {
			r.t.Fatalf("a recipe may name no host but 127.0.0.1:\n%s", text)
		}
	}
	return loopbackAddress.ReplaceAllStringFunc(text, r.address)
}

// saveFiles writes each block that opens with its file's name.
func (r *recipe) saveFiles() {
	for _, block := range fencedBlock.FindAllStringSubmatch(r.page, -1) {
		if name := fileName.FindStringSubmatch(block[2]); name != nil {
			h.Write(r.t, r.dir, name[1], r.localize(block[2]))
		}
	}
}

func (r *recipe) path(name string) string { return filepath.Join(r.dir, name) }

func (r *recipe) read(name string) string {
	r.t.Helper()
	text, err := os.ReadFile(r.path(name))
	h.Must(r.t, err)
	return string(text)
}

// shellBlock is commands of the page, which may be run more than once.
type shellBlock struct {
	recipe *recipe
	script string
}

// next returns the page's next sh block, which must begin with these words.
func (r *recipe) next(words string) shellBlock {
	r.t.Helper()
	if len(r.commands) == 0 || !strings.HasPrefix(r.commands[0], words) {
		r.t.Fatalf("want %q next, but the page goes on with %q", words, r.commands)
	}
	block := shellBlock{r, r.localize(r.commands[0])}
	r.commands = r.commands[1:]
	return block
}

func (b shellBlock) command(prefix string) *exec.Cmd {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", prefix+b.script)
	cmd.Dir = b.recipe.dir
	cmd.Env = b.recipe.env
	return cmd
}

func (b shellBlock) run() (output string, code int) {
	b.recipe.t.Helper()
	stdout, stderr, code := h.Run(b.recipe.t, b.command(""))
	return stdout + stderr, code
}

// output is for a block that must succeed.
func (b shellBlock) output() string {
	b.recipe.t.Helper()
	return h.Output(b.recipe.t, b.command(""))
}

// start puts the program in the shell's place, so that it gets the signal to stop.
func (b shellBlock) start() *h.Process { return h.Start(b.recipe.t, b.command("exec ")) }

// await runs the block until it prints the part, and returns that output.
func (b shellBlock) await(part string) (output string) {
	b.recipe.t.Helper()
	h.Eventually(b.recipe.t, part+" from "+b.script, func() bool {
		output, _ = b.run()
		return strings.Contains(output, part)
	})
	return output
}

// shows wants the parts both in a real output, and in the output that is printed on the page.
func (r *recipe) shows(output string, parts ...string) {
	r.t.Helper()
	h.Contains(r.t, output, parts...)
	h.Contains(r.t, strings.Join(r.blocks("text"), ""), parts...)
}
