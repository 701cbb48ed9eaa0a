package task

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
)

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withoutValues is for a mistake in parameters that contain secrets. What it quotes may be any piece of one.
func withoutValues(err error) error {
	return errors.New(quoted.ReplaceAllStringFunc(err.Error(), func(value string) string {
		if strings.HasSuffix(value, `\n"`) {
			return `"***\n"` // a final line break is the usual mistake
		}
		return `"***"`
	}))
}

// withoutAddress is for the failure to reach an address that contains a secret. Go's errors repeat it, rewritten or in parts.
func (h *Host) withoutAddress(address string, err error) error {
	if err == nil || !h.Mask.Finds(address) {
		return err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("cannot look up its host: " + lookup.Err)
	}
	if bad, ok := errors.AsType[*net.AddrError](err); ok {
		return errors.New(bad.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its host's certificate is expired, for another name, or not trusted")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s: %w", op.Op, op.Err)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return withoutValues(request.Err)
	}
	return err
}
