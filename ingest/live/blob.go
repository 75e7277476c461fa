package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// DefaultBlobInterval is how often a container is listed. Azure bills each page, and its logs come minutes late anyway.
const DefaultBlobInterval = 30 * time.Second

// BlobConfig names a container of Azure Blob Storage.
type BlobConfig struct {
	// Location is CONTAINER[/PREFIX] if the secret is a connection string, and else the URL of that.
	Location string
	// Secret is a connection string, a SAS, or empty for the machine's Azure identity.
	Secret   string
	Interval time.Duration
}

type blobs struct {
	client       *container.Client
	name, prefix string
	secret       string
}

// Blobs returns the source that reads a container.
func Blobs(config BlobConfig) (Source, error) {
	if strings.ContainsAny(config.Location, "?;") {
		return nil, errors.New("the location holds a credential, which other users could see: give that as the secret")
	}
	b := &blobs{secret: config.Secret}
	name, prefix, _ := strings.Cut(config.Location, "/")
	isURL := strings.Contains(config.Location, "://")
	var parts blob.URLParts
	var err error
	if isURL {
		if parts, err = blob.ParseURL(config.Location); err != nil || parts.ContainerName == "" {
			return nil, errors.New("the URL names no container")
		}
		name, prefix, parts.BlobName = parts.ContainerName, parts.BlobName, ""
	}

	// The Runner retries with its own back-off, and tells the operator.
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: 1, TryTimeout: 10 * time.Minute}}}
	switch {
	case connectionValue(b.secret, "AccountName")+connectionValue(b.secret, "BlobEndpoint") != "":
		if b.client, err = container.NewClientFromConnectionString(b.secret, name, options); err != nil {
			err = errors.New("the connection string is malformed") // the library's message may quote it
		}
	case !isURL:
		err = errors.New("a container's name needs a connection string as the secret; with a SAS or an Azure identity, give its URL")
	case b.secret != "":
		b.client, err = container.NewClientWithNoCredential(parts.String()+"?"+b.secret[strings.IndexByte(b.secret, '?')+1:], options)
	default:
		var identity azcore.TokenCredential
		if identity, err = azidentity.NewDefaultAzureCredential(nil); err == nil {
			b.client, err = container.NewClient(parts.String(), identity, options)
		}
	}
	if err != nil {
		return nil, err
	}
	b.name, _, _ = strings.Cut(b.client.URL(), "?")
	b.prefix = prefix
	return &scanner{b, cmp.Or(config.Interval, DefaultBlobInterval)}, nil
}

func (b *blobs) Name() string { return strings.TrimSuffix("blob "+b.name+"/"+b.prefix, "/") }

func (b *blobs) isDirect() bool { return true }

func (b *blobs) secrets() []string {
	sas, _ := url.ParseQuery(cmp.Or(connectionValue(b.secret, "SharedAccessSignature"), b.secret))
	return []string{b.secret, connectionValue(b.secret, "AccountKey"), sas.Get("sig"), url.QueryEscape(sas.Get("sig"))}
}

// listTimeout bounds one page, so that a server which hangs counts as an outage.
const listTimeout = time.Minute

// list goes through the whole container every time, since a blob can grow long after its hour.
func (b *blobs) list(ctx context.Context, _ string) (objects []object, err error) {
	for pages := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &b.prefix}); pages.More(); {
		pageCtx, cancel := context.WithTimeout(ctx, listTimeout)
		page, err := pages.NextPage(pageCtx)
		if cancel(); err != nil {
			return nil, brief(err)
		}
		for _, item := range page.Segment.BlobItems {
			p := item.Properties
			if item.Name == nil || p == nil || p.ETag == nil || p.ContentLength == nil || p.LastModified == nil {
				return nil, errors.New("the listing lacks a blob's name, ETag, length or time")
			}
			objects = append(objects, object{id: *item.Name, name: *item.Name, size: *p.ContentLength, modified: *p.LastModified, version: fmt.Sprint(*p.ETag, *p.ContentLength)})
		}
	}
	return objects, nil
}

// open sets no condition on the ETag, which every append changes.
func (b *blobs) open(ctx context.Context, o object, from int64) (io.ReadCloser, error) {
	reply, err := b.client.NewBlobClient(o.name).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: from, Count: o.size - from}})
	if bloberror.HasCode(err, bloberror.BlobNotFound, bloberror.InvalidRange) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, brief(err)
	}
	return reply.Body, nil
}

// brief keeps the status and code of a service's error, whose text is a page long.
func brief(err error) error {
	if reply := (*azcore.ResponseError)(nil); errors.As(err, &reply) {
		return fmt.Errorf("the service answered %d %s", reply.StatusCode, reply.ErrorCode)
	}
	return err
}
