package review

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAReviewThatWasStoredWithOnlySentencesKeepsThem(t *testing.T) {
	r := &deployv1.Review{Warnings: []string{"first", "second"}}
	testkit.Equal(t, "as it is read", wire.WarningsOf(r)[1].GetText(), "second")
	AddWarnings(r, warning.New(warning.Remark, "", "note"), warning.New(warning.Loss, "", "danger"))
	testkit.Equal(t, "with more", fmt.Sprint(r.GetWarnings(), len(r.GetRankedWarnings())), "[danger first second note] 4")
}
