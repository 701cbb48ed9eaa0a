package scenario

import (
	"net/url"
	"regexp"
)

var steeringField = regexp.MustCompile(`<input type="hidden" name="(form_token|key|seen)" value="([^"]*)">`)

// Steer presses a button of a rollout's page, which may have been loaded long ago.
func (v Visitor) Steer(page Page, move string) Page {
	v.t.Helper()
	form := url.Values{"action": {move}}
	for _, field := range steeringField.FindAllStringSubmatch(page.Body, -1) {
		form.Set(field[1], field[2])
	}
	return v.Post(page.URL.RequestURI(), form)
}
