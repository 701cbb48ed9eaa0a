package wire

import "net/url"

// SigningURL returns the link at which a person signs a proposal or a train.
// All is in the fragment, which a browser does not send to the page's host.
func SigningURL(origin, id, token, message string) string {
	values := url.Values{"id": {id}, "token": {token}}
	if message != "" {
		values.Set("message", message)
	}
	return origin + "/#" + values.Encode()
}

// NewPasskeyURL returns the link at which a person makes a passkey.
func NewPasskeyURL(origin, user string) string { return origin + "/#new&user=" + url.QueryEscape(user) }
