package task

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestADownloadsNameHasNoCredential(t *testing.T) {
	for address, want := range map[string]string{
		"https://dl.example.com:8443/@shop/app%201.tgz":             "https://dl.example.com:8443/@shop/app%201.tgz",
		"https://ci:sesame@dl.example.com/app?sig=sesame#sesame":    "https://dl.example.com/app",
		"https://sesame@dl.example.com/app":                         "https://dl.example.com/app",
		"https://ci:${{ secrets.a }}@h/app-${{ facts.arch }}.tgz":   "https://h/app-*.tgz",
		`${{ "https://ci:sesame@h/" + facts.arch }}/app.tgz`:        "*/app.tgz",
		`${{ facts.os }}:sesame@h/app.tgz`:                          "",
		`${{ facts.os }}sesame@h/app.tgz`:                           "",
		`${{ "https://ci:sesame@h/app?a=" + facts.arch }}`:          "",
		"https://ci:ses/ame@h/${{ facts.arch }}":                    "",
		"https://h/app?a=${{ secrets.a }}&sig=sesame${{ not closed": "",
	} {
		got, ok := publicAddress(address)
		if !ok {
			got = ""
		}
		testkit.Equal(t, address, got, want)
	}
}
