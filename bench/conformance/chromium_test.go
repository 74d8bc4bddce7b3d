package conformance

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/testutil"
)

// chromium is a browserDriver that uses the DevTools protocol.
type chromium struct{ ctx context.Context }

func startChromium(t *testing.T, downloadDirectory string) chromium {
	fixture.Require(t, "chromium")
	// The default options disable background networking and sync. As root, and only then, chromedp adds --no-sandbox.
	ctx, cancel := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.WindowSize(windowWidth, windowHeight), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(time.Minute))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	ended := make(chan struct{})
	t.Cleanup(func() { cancel(); <-ended })
	go func() {
		defer close(ended)
		// The console has exceptions, and whatever the content security policy blocks.
		for message, err := range messages {
			if err == nil && !strings.Contains(message.Text, "status of 400") &&
				(message.Type == "error" || message.Type == chromedp.ConsoleException) {
				t.Errorf("the console says: %s", message.Text)
			}
		}
	}()
	testutil.Must(chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloadDirectory,
	}))
	return chromium{ctx}
}

func (c chromium) runAction(action chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, browserTimeout)
	defer cancel()
	return chromedp.Do(ctx, action)
}

func (c chromium) navigate(address string) error { return c.runAction(chromedp.Navigate(address)) }
func (c chromium) pressKeys(keys string) error   { return c.runAction(chromedp.KeyEvent(keys)) }

func (c chromium) evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, browserTimeout)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) dragMouse(from, to point) error {
	if from == to {
		return c.runAction(chromedp.MouseClickXY(from.X, from.Y))
	}
	return c.runAction(chromedp.DragAndDropXY(from.X, from.Y, to.X, to.Y, 5))
}
