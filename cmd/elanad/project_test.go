package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"elanad/internal/config"
	h "elanad/test/harness"
)

// TestImportsPointDown holds the code to the table in docs/architecture.md.
func TestImportsPointDown(t *testing.T) {
	rows := map[string]int{}
	for i, line := range strings.Split(h.Read(t, "docs/architecture.md"), "\n") {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, name := range regexp.MustCompile(`(cmd|internal)/\w+`).FindAllString(cells[1], -1) {
				rows["elanad/"+name] = i
			}
		}
	}
	for line := range strings.Lines(h.Output(t,
		exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "elanad/cmd/...",
			"elanad/internal/..."))) {
		importer, imports, _ := strings.Cut(line, " ")
		for imported := range strings.FieldsSeq(imports) {
			if rows[importer] == 0 || strings.HasPrefix(imported, "elanad/") && rows[imported] <= rows[importer] ||
				strings.Contains(imported, "go-nvml") && importer != "elanad/internal/nvml" {
				t.Errorf("%s may not import %s", importer, imported)
			}
		}
	}
}

func TestTheChartCarriesTheShippedRulesAndDashboards(t *testing.T) {
	for _, file := range h.Files(t, "dashboards/*.json", "deploy/prometheus/rules.yml") {
		if h.Read(t, file) != h.Read(t, "deploy/helm/elanad/files/"+strings.TrimPrefix(file, "deploy/prometheus/")) {
			t.Errorf("the chart's copy of %s differs: run make generate", file)
		}
	}
}

func TestEveryAlertHasARunbookAndATest(t *testing.T) {
	tests := h.Read(t, "deploy/prometheus/rules_test.yml") + h.Read(t, "deploy/prometheus/rules_days_test.yml")
	for _, match := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(h.Read(t,
		"deploy/prometheus/rules.yml"), -1) {
		h.Contains(t, h.Read(t, "docs/alerts.md"), "### "+match[1]+"\n")
		h.Contains(t, tests, "alertname: "+match[1]+"\n")
	}
}

func TestExamplesAreValid(t *testing.T) {
	examples := []string{h.Read(t, "deploy/systemd/elanad.yml"), h.Read(t, "deploy/sidecar/elanad.yml")}
	for _, page := range h.Files(t, "README.md", "docs/*.md") {
		for _, block := range regexp.MustCompile(
			"(?s)```yaml\n((?:defaults|probes):.*?)```").FindAllStringSubmatch(h.Read(t, page), -1) {
			examples = append(examples, block[1])
		}
	}
	for _, example := range examples {
		if _, err := config.Parse([]byte(example), ""); err != nil {
			t.Errorf("%v in:\n%s", err, example)
		}
	}
}

func TestDocsNameOnlyRealFlagsAndFiles(t *testing.T) {
	var help strings.Builder
	for _, command := range []string{"run", "probe", "doctor", "profile", "sweep", "report", "compare", "merge"} {
		help.WriteString(h.Output(t, h.Elanad(command, "--help")))
	}
	flag := regexp.MustCompile(`--[a-z][\w.-]*\w`)
	known := flag.FindAllString(help.String(), -1)
	for _, page := range h.Files(t, "README.md", "docs/*.md") {
		text := h.Read(t, page)
		for _, command := range regexp.MustCompile(`(?m)^(bin/)?elanad .*(\\\n.*)*`).FindAllString(text, -1) {
			for _, used := range flag.FindAllString(command, -1) {
				if !slices.Contains(known, used) {
					t.Errorf("%s uses %s", page, used)
				}
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[#)]`).FindAllStringSubmatch(text, -1) {
			h.Files(t, path.Join(path.Dir(page), link[1]))
		}
	}
}

// TestNoHeaderHidesAStep allows an if or a switch to declare what it tests, and to do nothing that outlives it.
func TestNoHeaderHidesAStep(t *testing.T) {
	for _, name := range h.Files(t, "cmd/*/*.go", "internal/*/*.go", "test/*/*.go", "dashboards/*/*.go") {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, h.Read(t, name), parser.SkipObjectResolution)
		h.Must(t, err)
		for node := range ast.Preorder(file) {
			var first ast.Stmt
			switch header := node.(type) {
			case *ast.IfStmt:
				first = header.Init
			case *ast.SwitchStmt:
				first = header.Init
			}
			assignment, assigns := first.(*ast.AssignStmt)
			if first != nil && (!assigns || assignment.Tok != token.DEFINE) {
				t.Errorf("%s: give this step a line of its own", positions.Position(first.Pos()))
			}
		}
	}
}
