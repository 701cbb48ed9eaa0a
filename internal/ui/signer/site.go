package signer

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

const (
	configFile = "config.json"
	tellHost   = "Tell whoever hosts this page."
)

// site is what the team has put beside index.html, where the server cannot write.
type site struct {
	origin signed.Origin
	// server is an origin too.
	server string
}

// readSite returns the server even with an error, if it has come that far.
func readSite(browser Browser) (s site, err error) {
	config, err := readOwnFile(browser, configFile, `It names the server: {"server": "https://deploy.example.com"}.`)
	if err != nil {
		return s, err
	}
	server, err := parseConfig(config)
	if err != nil {
		return s, err
	}
	s.server = server.String()
	if s.origin, err = signed.ParseOrigin(browser.Origin()); err != nil {
		return s, fault.New(fault.InvalidArgument, "this page cannot work at its address: %v", err).WithHint(tellHost)
	}
	// A passkey goes by the host alone, whatever the port, and every page under that host may ask for it.
	if strings.HasSuffix("."+server.Hostname(), "."+s.origin.Host()) {
		return s, fault.New(fault.Untrusted, "this page does not run on the server's own host, or on a domain above it").
			WithHint("The server could then show one change, and have another signed. Put the page on a host of its own.")
	}
	return s, nil
}

func readOwnFile(browser Browser, name, purpose string) ([]byte, error) {
	data, err := browser.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.NotFound, "this signing page has no %s", name).
			WithHint("%s The file belongs beside index.html. %s", tellHost, purpose)
	case err != nil:
		return nil, fault.New(fault.NotFound, "cannot read this page's %s: %v", name, err).WithHint(approveAgain)
	}
	return data, nil
}

func parseConfig(data []byte) (server *url.URL, err error) {
	var config struct {
		Server string `json:"server"`
	}
	if err := json.Unmarshal(text.Decode(data), &config); err != nil {
		return nil, fault.New(fault.InvalidArgument, "this page's %s is not valid: %v", configFile, err).WithHint(tellHost)
	}
	address := strings.TrimSuffix(strings.ToLower(config.Server), "/")
	if server, err = url.Parse(address); err != nil || !credential.IsGuarded(server) || address != server.Scheme+"://"+server.Host {
		return nil, fault.New(fault.InvalidArgument, `"server" in this page's %s is not a URL such as https://deploy.example.com`, configFile).
			WithHint(tellHost)
	}
	return server, nil
}

// readTrust returns the team's copy of the nodes' trust file.
func (s site) readTrust(browser Browser) (*trust.File, error) {
	data, err := readOwnFile(browser, trust.FileName, "It is a copy of the nodes' trust file.")
	if err != nil {
		return nil, err
	}
	trusted, err := trust.Parse(trust.FileName, data)
	switch {
	case err != nil:
		return nil, fault.New(fault.InvalidArgument, "this page's trust file is not valid: %v", err).WithHint(tellHost)
	case trusted.SigningOrigin != s.origin:
		return nil, fault.New(fault.Untrusted, "the nodes would refuse a signature from this page").
			WithHint("Their trust file needs the line signing_origin: %s. %s", s.origin, tellHost)
	}
	return trusted, nil
}
