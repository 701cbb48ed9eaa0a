package idtoken

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/go-jose/go-jose/v4"
)

type discovery struct {
	Issuer        string                    `json:"issuer"`
	KeysURL       string                    `json:"jwks_uri"`
	ResponseTypes []string                  `json:"response_types_supported"`
	SubjectTypes  []string                  `json:"subject_types_supported"`
	Scopes        []string                  `json:"scopes_supported"`
	Algorithms    []jose.SignatureAlgorithm `json:"id_token_signing_alg_values_supported"`
	Claims        []string                  `json:"claims_supported"`
}

// Publish adds the two documents that a verifier reads. They need no token, and contain no secret.
func Publish(mux *http.ServeMux, issuer string, keys func(context.Context) (Ring, error), log *slog.Logger) {
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		serve(w, discovery{
			Issuer: issuer, KeysURL: issuer + "/.well-known/jwks.json", Algorithms: []jose.SignatureAlgorithm{algorithm},
			ResponseTypes: []string{"id_token"}, SubjectTypes: []string{"public"}, Scopes: []string{"openid"},
			Claims: []string{"iss", "sub", "aud", "iat", "nbf", "exp", "jti", "org", "project", "pool", "node", "proposal", "run", "phase", "commit", "digest"},
		})
	})
	mux.HandleFunc("GET /.well-known/jwks.json", func(w http.ResponseWriter, r *http.Request) {
		ring, err := keys(r.Context())
		if err != nil {
			log.WarnContext(r.Context(), "cannot read the keys of ID tokens", "error", err)
			http.Error(w, "the keys cannot be read now", http.StatusServiceUnavailable)
			return
		}
		var set jose.JSONWebKeySet
		for _, k := range ring {
			set.Keys = append(set.Keys, jose.JSONWebKey{Key: &k.private.PublicKey, KeyID: k.ID, Algorithm: string(algorithm), Use: "sig"})
		}
		serve(w, set)
	})
}

func serve[T discovery | jose.JSONWebKeySet](w http.ResponseWriter, document T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "public, max-age=300")
	_ = json.NewEncoder(w).Encode(document)
}
