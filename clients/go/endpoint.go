package sandboxclaim

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"
)

const connectTimeout = 10 * time.Second

var tokenForm = regexp.MustCompile(`^[!-~]+$`)

// endpoint sends single requests to the daemon.
type endpoint struct {
	root      *url.URL
	caFile    string
	tokenFile string
}

func newEndpoint(address, caFile, tokenFile string) (endpoint, error) {
	root, err := url.Parse(address)
	if err != nil || root.Scheme != "http" && root.Scheme != "https" || root.Hostname() == "" || root.User != nil {
		return endpoint{}, fmt.Errorf("%w: SANDBOXCLAIM_URL must be https://HOST:PORT", ErrConfig)
	}
	if host := root.Hostname(); root.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return endpoint{}, fmt.Errorf("%w: SANDBOXCLAIM_URL must be https, since %s is not loopback", ErrConfig, host)
	}
	if tokenFile == "" {
		return endpoint{}, fmt.Errorf("%w: SANDBOXCLAIM_TOKEN_FILE is not set", ErrConfig)
	}
	return endpoint{root, caFile, tokenFile}, nil
}

// post reads both files anew and opens a connection of its own, so a rotation of either holds at once.
func (e endpoint) post(ctx context.Context, route string, body []byte, delegation string) (int, []byte, error) {
	header, err := e.header(delegation)
	if err != nil {
		return 0, nil, err
	}
	authorities, err := e.authorities()
	if err != nil {
		return 0, nil, err
	}
	target := e.root.JoinPath("v1/sandboxes", route).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = header
	// A bare transport follows no redirect and uses no proxy, so the token goes nowhere else.
	transport := http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: authorities},
		TLSHandshakeTimeout: connectTimeout,
		DisableKeepAlives:   true,
	}
	response, err := transport.RoundTrip(request)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return 0, nil, fmt.Errorf("%w: SANDBOXCLAIM_CA_FILE does not vouch for %s: %w", ErrConfig, e.root.Host, err)
	}
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%s is %w: %w", e.root.Host, ErrUnreachable, err)
	}
	return response.StatusCode, body, nil
}

func (e endpoint) header(delegation string) (http.Header, error) {
	content, err := readSetting("SANDBOXCLAIM_TOKEN_FILE", e.tokenFile)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(string(content))
	if !tokenForm.MatchString(token) {
		return nil, fmt.Errorf("%w: SANDBOXCLAIM_TOKEN_FILE does not hold a token", ErrConfig)
	}
	header := http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	if delegation != "" {
		if !tokenForm.MatchString(delegation) {
			return nil, fmt.Errorf("%w: the delegation is not a token", ErrConfig)
		}
		header.Set("X-Omnia-Delegation", delegation)
	}
	return header, nil
}

// authorities returns nil for the system's.
func (e endpoint) authorities() (*x509.CertPool, error) {
	if e.caFile == "" || e.root.Scheme == "http" {
		return nil, nil
	}
	content, err := readSetting("SANDBOXCLAIM_CA_FILE", e.caFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%w: SANDBOXCLAIM_CA_FILE holds no certificate", ErrConfig)
	}
	return pool, nil
}

// readSetting leaves the path out of its error, since a token may have been set in its place.
func readSetting(name, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %s cannot be read: %w", ErrConfig, name, errors.Unwrap(err))
	}
	return content, nil
}
