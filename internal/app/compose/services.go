package compose

import (
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"
)

// services is what one service needs to know of all the others, gathered once for the stack.
type services struct {
	// all has those that the profiles leave out too.
	all types.Services
	// builders has the sorted names of the enabled services that build each image, by its full name.
	builders map[string][]string
	// awaited are those whose end another service waits for.
	awaited map[string]bool
	// tied has, for each service, those that it lives in and those that live in it.
	tied map[string][]string
}

func servicesOf(project *types.Project) services {
	found := services{all: project.AllServices(), builders: map[string][]string{}, awaited: map[string]bool{}, tied: map[string][]string{}}
	for _, name := range project.ServiceNames() {
		s := project.Services[name]
		if image := fullImageName(s.Image); s.Build != nil && image != "" {
			found.builders[image] = append(found.builders[image], name)
		}
		for _, other := range livesIn(s) {
			found.tied[name], found.tied[other] = append(found.tied[name], other), append(found.tied[other], name)
		}
		for other, dependency := range s.DependsOn {
			found.awaited[other] = found.awaited[other] || dependency.Condition == types.ServiceConditionCompletedSuccessfully
		}
	}
	return found
}

func (s services) buildersOf(image string) []string { return s.builders[fullImageName(image)] }

// fullImageName gives "docker.io/library/app:latest" for "app", and "" for what is no image's name.
func fullImageName(image string) string {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return ""
	}
	return named.String()
}
