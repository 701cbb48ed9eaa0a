package ownership

// Stack is a project's Compose stack, as the engine had it after the last change.
type Stack struct {
	Name string `json:"name,omitempty"`
}
