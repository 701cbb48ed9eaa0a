package client

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAServerThatLacksACallMayBeTooOld(t *testing.T) {
	older := httptest.NewServer(http.NotFoundHandler())
	defer older.Close()
	api, err := New(Context{Server: older.URL, Token: "token"}, "")
	testkit.Must(t, err)
	defer api.Close()
	_, err = api.Fleet.GroupNodes(t.Context(), new(deployv1.GroupNodesRequest))
	testkit.Contains(t, fault.From(err).Hint, "older than this program")
}
