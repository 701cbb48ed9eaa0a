package operator

import (
	"net/http"

	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/operator/internal/auth"
)

// signingHeaders are those that a Connect client sends.
const signingHeaders = "Authorization, Content-Type, Connect-Protocol-Version, Connect-Timeout-Ms, " +
	"Connect-Accept-Encoding, User-Agent, X-User-Agent"

// admitSigningPage lets the signing page, and no other, make the calls that signing takes.
// It never allows credentials, so a browser sends no cookies with them.
func admitSigningPage(origin signed.Origin, api http.Handler) http.Handler {
	if origin == "" {
		return api
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Add("Vary", "Origin")
		if r.Header.Get("Origin") != string(origin) || !auth.IsForSigning(r.URL.Path) {
			api.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Origin", string(origin))
		if r.Method != http.MethodOptions {
			api.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Methods", http.MethodPost)
		header.Set("Access-Control-Allow-Headers", signingHeaders)
		header.Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
	})
}
