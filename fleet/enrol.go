package fleet

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (s *nodeService) Enrol(ctx context.Context, req *deployv1.EnrolRequest) (*deployv1.EnrolResponse, error) {
	token, err := s.store.Read().PoolTokenByHash(ctx, id.HashSecret(req.GetSecret()))
	if store.IsMissing(err) {
		return nil, fault.New(fault.Unauthenticated, "the pool token is unknown, or has expired").
			WithHint("An admin makes a new one with: deployctl pool token create")
	} else if err != nil {
		return nil, err
	}
	if err := id.NodeName.Check(req.GetName()); err != nil {
		return nil, err
	}
	request, err := x509.ParseCertificateRequest(req.GetCertificateRequest())
	if err != nil || request.CheckSignature() != nil {
		return nil, fault.New(fault.InvalidArgument, "the certificate request is not valid")
	}
	var node id.Node
	err = s.store.Write(ctx, func(tx *store.Tx) (err error) {
		node, err = admit(ctx, tx, token, req.GetName(), request.RawSubjectPublicKeyInfo)
		return err
	})
	if err != nil {
		return nil, err
	}
	identity, err := s.store.PoolIdentity(ctx, token.Org, token.Pool)
	if err != nil {
		return nil, err
	}
	cert, err := s.store.Authority().SignNode(node, request.PublicKey)
	return &deployv1.EnrolResponse{Certificate: cert, Installation: s.store.Installation(), PoolIdentity: identity.String()}, err
}

func admit(ctx context.Context, tx *store.Tx, token db.PoolToken, name string, publicKey []byte) (id.Node, error) {
	node := db.CreateNodeParams{ID: id.NewNode(), Org: token.Org, Pool: token.Pool, Name: name, PublicKey: publicKey, Labels: token.Labels}
	created, err := tx.CreateNode(ctx, node)
	if err != nil {
		return "", err
	}
	if created > 0 {
		actor := ledger.NodeActor(name)
		actor.Token = token.ID
		tx.Record(ledger.Receipt{Kind: ledger.NodeEnrolled, Actor: actor, Subject: ledger.Subject{Org: token.Org, Node: name},
			Summary: fmt.Sprintf("%s joined pool %s as %s", name, token.Pool, node.ID), Changes: ledger.Changes(nil, token.Labels)})
		return node.ID, nil
	}
	// The same key means the same node, whose first reply was lost.
	existing, err := tx.NodeByName(ctx, token.Org, name)
	if err == nil && (existing.Pool != token.Pool || !bytes.Equal(existing.PublicKey, publicKey)) {
		err = fault.New(fault.AlreadyExists, "another node is already enrolled as %s", name).WithHint("Give this one another name with --name.")
	}
	return existing.ID, err
}
