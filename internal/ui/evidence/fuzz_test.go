package evidence

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzFolder edits one file of a folder. It may verify only if that changes nothing but the manifest.
func FuzzFolder(f *testing.F) {
	whole := frozen(f)
	// The ledger's own target has the export.
	names := slices.DeleteFunc(text.Keys(whole), func(name string) bool { return name == ExportFile })
	for _, name := range []string{manifestFile, "sample.csv", names[1]} {
		f.Add(uint(slices.Index(names, name)), uint(14), uint8(1), []byte("2"))
	}
	want, err := check(f, whole)
	testkit.Must(f, err)
	f.Fuzz(func(t *testing.T, file, at uint, removed uint8, added []byte) {
		name, files := names[file%uint(len(names))], maps.Clone(whole)
		data := whole[name].Data
		at %= uint(len(data) + 1)
		edited := slices.Concat(data[:at], added, data[min(at+uint(removed), uint(len(data))):])
		files[name] = &fstest.MapFile{Data: edited}
		if found, err := check(t, files); err == nil {
			testkit.Equal(t, name+" is as it was made", name == manifestFile || bytes.Equal(edited, data), true)
			testkit.Equal(t, "the sample", found.Sampled, want.Sampled)
		}
	})
}

// FuzzDiff checks that both sides can be read back from their alignment.
func FuzzDiff(f *testing.F) {
	f.Add([]byte("a\nb\nc\nb\n"), []byte("b\nc\n\na"))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		var left, right []string
		for _, line := range align(linesOf(before), linesOf(after)) {
			if line[0] != '+' {
				left = append(left, line[1:])
			}
			if line[0] != '-' {
				right = append(right, line[1:])
			}
		}
		testkit.Equal(t, "both sides are whole", slices.Equal(left, linesOf(before)) && slices.Equal(right, linesOf(after)), true)
	})
}
