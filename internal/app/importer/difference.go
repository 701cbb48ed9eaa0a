package importer

import (
	"reflect"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// difference names a part in which two readings of a stack differ, or returns "".
func difference(before, after manifest.App) string {
	a, b := before.Plan.Stack, after.Plan.Stack
	if !slices.EqualFunc(a.Services, b.Services, func(x, y plan.Service) bool { return x.Name == y.Name }) {
		return "which services the stack has"
	}
	for i, service := range a.Services {
		if !reflect.DeepEqual(service, b.Services[i]) || !reflect.DeepEqual(before.Images[i], after.Images[i]) {
			return "the service " + service.Name
		}
	}
	if !reflect.DeepEqual(a, b) {
		return "the stack"
	}
	return ""
}
