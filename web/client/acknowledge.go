package client

import (
	"context"
	"encoding/json"
	"net/url"

	"tidemark/projections"
	"tidemark/web"
)

// Acknowledge stores an acknowledgement of a finding that the server finds under the given thresholds.
func (c *Client) Acknowledge(
	ctx context.Context, wanted projections.AcknowledgeRequest, thresholds url.Values,
) (made projections.Acknowledged, err error) {
	response, err := c.postJSON(ctx, web.APIRoot+"acknowledgements", thresholds, wanted)
	if err != nil {
		return made, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&made); err != nil {
		return made, c.unreadableReply(err)
	}
	return made, nil
}
