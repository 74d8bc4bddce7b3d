package conformance

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/testutil"
	"golang.org/x/net/websocket"
)

type jsonObject = map[string]any

// firefox is a browserDriver that uses WebDriver BiDi.
type firefox struct {
	t          *testing.T
	connection *websocket.Conn
	commandID  int
	contextID  string
}

// writeFirefoxProfile returns a new profile directory. It disables telemetry and background requests,
// and sends any that remain to a proxy on loopback, which rejects them.
func writeFirefoxProfile(t *testing.T, downloadDirectory string) string {
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	preferences := jsonObject{
		"browser.download.dir":        downloadDirectory,
		"browser.download.folderList": 2,
		"network.proxy.type":          1,
		"network.trr.mode":            5,
		"network.dns.disablePrefetch": true,
	}
	for _, scheme := range []string{"http", "ssl"} {
		preferences["network.proxy."+scheme] = "127.0.0.1"
		preferences["network.proxy."+scheme+"_port"] = proxy.Listener.Addr().(*net.TCPAddr).Port
	}
	for name := range strings.FieldsSeq(`app.normandy.enabled browser.download.alwaysOpenPanel browser.newtabpage.enabled
		browser.region.update.enabled browser.safebrowsing.downloads.enabled browser.safebrowsing.malware.enabled
		browser.safebrowsing.phishing.enabled datareporting.healthreport.uploadEnabled datareporting.usage.uploadEnabled
		datareporting.policy.dataSubmissionEnabled dom.push.connection.enabled extensions.update.enabled
		network.captive-portal-service.enabled network.connectivity-service.enabled network.proxy.allow_bypass
		network.proxy.failover_direct toolkit.telemetry.enabled toolkit.telemetry.unified`) {
		preferences[name] = false
	}
	var text strings.Builder
	for name, value := range preferences {
		fmt.Fprintf(&text, "user_pref(%q, %#v);\n", name, value)
	}
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "user.js"), []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	return directory
}

func startFirefox(t *testing.T, downloadDirectory string) *firefox {
	const origin = "http://127.0.0.1"
	fixture.Require(t, "firefox-esr")
	process := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", writeFirefoxProfile(t, downloadDirectory),
		"--remote-debugging-port", "0", "--remote-allow-origins", origin, "about:blank")
	process.Env = append(os.Environ(), "MOZ_CRASHREPORTER_DISABLE=1")
	stderr := testutil.Must(process.StderrPipe())
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	f := &firefox{t: t}
	t.Cleanup(func() {
		if f.connection == nil || f.sendCommand("browser.close", jsonObject{}, nil) != nil {
			_ = process.Process.Kill()
		}
		_ = process.Wait()
	})
	address := ""
	for lines := bufio.NewScanner(stderr); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	f.connection = testutil.Must(websocket.Dial(address+"/session", "", origin))
	var created struct{ Context string }
	err := errors.Join(
		f.sendCommand("session.new", jsonObject{"capabilities": jsonObject{}}, nil),
		f.sendCommand("session.subscribe", jsonObject{"events": []string{"log.entryAdded"}}, nil),
		f.sendCommand("browsingContext.create", jsonObject{"type": "tab"}, &created),
	)
	f.contextID = created.Context
	viewport := jsonObject{"context": f.contextID, "viewport": jsonObject{"width": windowWidth, "height": windowHeight}}
	if err := errors.Join(err, f.sendCommand("browsingContext.setViewport", viewport, nil)); err != nil {
		t.Fatal(err)
	}
	return f
}

// sendCommand decodes the response to method into result, unless that is nil.
func (f *firefox) sendCommand(method string, parameters jsonObject, result any) error {
	f.commandID++
	err := errors.Join(
		f.connection.SetDeadline(time.Now().Add(browserTimeout)),
		websocket.JSON.Send(f.connection, jsonObject{"id": f.commandID, "method": method, "params": parameters}),
	)
	for err == nil {
		var message struct {
			ID             int
			Error, Message string
			Params         struct{ Level, Text string }
			Result         json.RawMessage
		}
		err = websocket.JSON.Receive(f.connection, &message)
		switch {
		case message.Params.Level == "error":
			f.t.Errorf("the console says: %s", message.Params.Text)
		case message.ID != f.commandID:
		case message.Error != "":
			return fmt.Errorf("%s: %s: %s", method, message.Error, message.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
	return err
}

func (f *firefox) navigate(address string) error {
	return f.sendCommand("browsingContext.navigate", jsonObject{"context": f.contextID, "url": address, "wait": "complete"}, nil)
}

func (f *firefox) evaluate(expression string) (string, error) {
	var response struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	parameters := jsonObject{"expression": expression, "awaitPromise": true, "target": jsonObject{"context": f.contextID}}
	err := f.sendCommand("script.evaluate", parameters, &response)
	if response.ExceptionDetails != nil {
		err = errors.New(response.ExceptionDetails.Text)
	}
	return response.Result.Value, err
}

// performActions sends actions from the input source of sourceType, which is "pointer" or "key".
func (f *firefox) performActions(sourceType string, actions ...jsonObject) error {
	sources := []jsonObject{{"type": sourceType, "id": sourceType, "actions": actions}}
	return f.sendCommand("input.performActions", jsonObject{"context": f.contextID, "actions": sources}, nil)
}

func (f *firefox) dragMouse(from, to point) error {
	moveTo := func(p point) jsonObject {
		return jsonObject{"type": "pointerMove", "x": math.Round(p.X), "y": math.Round(p.Y)}
	}
	return f.performActions("pointer",
		moveTo(from), jsonObject{"type": "pointerDown", "button": 0}, moveTo(to), jsonObject{"type": "pointerUp", "button": 0})
}

func (f *firefox) pressKeys(keys string) error {
	var actions []jsonObject
	for _, key := range strings.NewReplacer(kb.Backspace, "\ue003", kb.Enter, "\ue006", kb.ArrowLeft, "\ue012").Replace(keys) {
		for _, actionType := range []string{"keyDown", "keyUp"} {
			actions = append(actions, jsonObject{"type": actionType, "value": string(key)})
		}
	}
	return f.performActions("key", actions...)
}
