// Package canon writes the JSON that gets hashed: keys in byte order, no
// white space, and no escapes but those that encoding/json always makes.
package canon

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// Marshal encodes v so that equal values give equal bytes, whatever the order of a struct's fields.
func Marshal(v any) ([]byte, error) {
	loose, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := Unmarshal(loose, &tree); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(tree); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// Unmarshal decodes one value, keeps numbers exact, and refuses unknown
// fields: a reader that skipped one would act on less than was approved.
func Unmarshal(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	dec.UseNumber()
	if err := dec.Decode(v); err != nil {
		return err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.New("unexpected data after the JSON value")
	}
	return nil
}
