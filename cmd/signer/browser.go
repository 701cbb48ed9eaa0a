//go:build js && wasm

package main

import (
	"context"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strconv"
	"syscall/js"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/ui/signer"
)

// object is a literal for JavaScript. syscall/js takes no other type of map.
type object = map[string]any

// es256 is COSE's number for the only kind of passkey that SSHSIG has.
const es256 = -7

// browser is signer.Browser in a real one.
type browser struct{ window, document js.Value }

func newBrowser() browser { return browser{js.Global(), js.Global().Get("document")} }

func (b browser) Origin() string { return b.window.Get("location").Get("origin").String() }

func (b browser) Now() time.Time { return time.Now() }

func (b browser) HasPasskeys() bool { return b.window.Get("PublicKeyCredential").Truthy() }

func (b browser) ReadFile(name string) ([]byte, error) {
	response, err := await(b.window.Call("fetch", name, object{"cache": "no-store", "redirect": "error"}))
	if err != nil {
		return nil, err
	}
	// A bucket that may not be listed answers 403 for a file that it lacks.
	switch status := response.Get("status").Int(); status {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusForbidden:
		return nil, fs.ErrNotExist
	default:
		return nil, fmt.Errorf("its host answers with HTTP status %d", status)
	}
	content, err := await(response.Call("arrayBuffer"))
	if err != nil {
		return nil, err
	}
	return goBytes(content), nil
}

func (b browser) Connect(server, token string) (*client.Client, error) {
	policy := b.document.Call("createElement", "meta")
	policy.Set("httpEquiv", "Content-Security-Policy")
	policy.Set("content", "connect-src 'self' "+server)
	b.document.Get("head").Call("append", policy)
	return client.InBrowser(client.Context{Server: server, Token: token})
}

func (b browser) Show(place signer.Place, content template.HTML) {
	shown := b.document.Call("querySelectorAll", place.Selector).Index(place.Index)
	shown.Set("innerHTML", string(content))
	if outcome := shown.Call("querySelector", "[data-focus]"); outcome.Truthy() {
		outcome.Call("focus")
	}
}

func (b browser) OnReadOn(read func(proposal string, page int32) template.HTML) (stop func()) {
	pressed := js.FuncOf(func(_ js.Value, args []js.Value) any {
		button := args[0].Get("target").Call("closest", "button.read-on")
		if !button.Truthy() {
			return nil
		}
		button.Set("disabled", true)
		data := button.Get("dataset")
		page, _ := strconv.ParseInt(data.Get("page").String(), 10, 32)
		// A listener that waited for the network would stop the browser from ever answering.
		go func() { button.Set("outerHTML", string(read(data.Get("id").String(), int32(page)))) }()
		return nil
	})
	b.document.Call("addEventListener", "click", pressed)
	return func() {
		b.document.Call("removeEventListener", "click", pressed)
		pressed.Release()
	}
}

func (b browser) AwaitTap(ctx context.Context) error {
	_, err := b.onTap(ctx, func() js.Value { return b.window.Get("Promise").Call("resolve") })
	return err
}

func (b browser) SignOnTap(ctx context.Context, relyingParty string, challenge []byte) (signed.Assertion, error) {
	credential, err := b.askOnTap(ctx, "get", object{
		"rpId": relyingParty, "challenge": jsBytes(challenge), "userVerification": "required",
	})
	if err != nil {
		return signed.Assertion{}, err
	}
	response := credential.Get("response")
	return signed.Assertion{
		AuthenticatorData: goBytes(response.Get("authenticatorData")),
		ClientData:        goBytes(response.Get("clientDataJSON")),
		Signature:         goBytes(response.Get("signature")),
	}, nil
}

func (b browser) CreateOnTap(ctx context.Context, relyingParty, user string, handle []byte) ([]byte, error) {
	credential, err := b.askOnTap(ctx, "create", object{
		"rp":               object{"id": relyingParty, "name": "Countersign"},
		"user":             object{"id": jsBytes(handle), "name": user, "displayName": user},
		"pubKeyCredParams": []any{object{"type": "public-key", "alg": es256}},
		// A trust file has no credential IDs, so the device must find the passkey by itself.
		"authenticatorSelection": object{"residentKey": "required", "requireResidentKey": true, "userVerification": "required"},
		// WebAuthn requires a challenge. Nothing checks it, as no attestation is asked for.
		"challenge": jsBytes(handle),
	})
	if err != nil {
		return nil, err
	}
	return goBytes(credential.Get("response").Call("getPublicKey")), nil
}

func (b browser) askOnTap(ctx context.Context, method string, options object) (js.Value, error) {
	return b.onTap(ctx, func() js.Value {
		return b.window.Get("navigator").Get("credentials").Call(method, object{"publicKey": options})
	})
}

// onTap awaits the promise that start returns. It calls start within the tap's own event, as phones offer a passkey only then.
func (b browser) onTap(ctx context.Context, start func() js.Value) (js.Value, error) {
	button := b.document.Call("getElementById", signer.Button)
	started := make(chan js.Value, 1)
	tapped := js.FuncOf(func(js.Value, []js.Value) any {
		button.Set("disabled", true)
		started <- start()
		return nil
	})
	defer tapped.Release()
	button.Call("addEventListener", "click", tapped, object{"once": true})
	select {
	case promise := <-started:
		return await(promise)
	case <-ctx.Done():
		return js.Value{}, context.Cause(ctx)
	}
}

// await returns a promise's value.
func await(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	fulfilled := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	defer fulfilled.Release()
	rejected := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = js.Error{Value: args[0]}
		// Browsers give one name to a cancelled touch, a failed one and a missing passkey, so that pages cannot tell.
		if args[0].Get("name").String() == "NotAllowedError" {
			err = signer.ErrNoTouch
		}
		close(settled)
		return nil
	})
	defer rejected.Release()
	promise.Call("then", fulfilled, rejected)
	<-settled
	return value, err
}

func goBytes(arrayBuffer js.Value) []byte {
	array := js.Global().Get("Uint8Array").New(arrayBuffer)
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

func jsBytes(data []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}
