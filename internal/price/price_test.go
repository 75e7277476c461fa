package price

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"tidemark/eventstore/event"
)

func TestAPriceAsSpreadsheetsSaveIt(t *testing.T) {
	for file, want := range map[string]string{
		"vm_size,priority,price\nstandard_d2,dedicated,0.096\n":                                   "0.096",
		"\ufeffAzure prices\r\n\r\nVM Size;Priority;Price (€/h)\r\nSTANDARD_D2;Dedicated;0,096 €": "0.096",
		"sku\thourly_price\nStandard_D*\t$1,250.50\n":                                             "1250.5",
		"match,priority,cost per hour\nstandard_d2,,\"1.250,5\"\n":                                "1250.5",
		"vm_size;price\nstandard_d2;1,125\nother;0,5\n":                                           "1.125",
		"vm_size;price\nstandard_d2;1.125\nother;0,5\n":                                           "1125",
		"vm_size,price\nstandard_d2,1.125\n":                                                      "1.125",
		"vm_size;price\nstandard_d2;1,125\n":                                                      "line 2: \"1,125\" could have a decimal mark",
		"vm_size,price\nstandard_d2,-1\n":                                                         "line 2: \"-1\" is not a price",
		"vm_size,price\nstandard_d2,0,5\n":                                                        "line 2: the row has 3 columns",
		"vm_size,priority,price\nstandard_d2,urgent,1\n":                                          "neither dedicated nor spot",
		"vm_size,price\nstandard_d2,1\nSTANDARD_D2,2\n":                                           "lines 2 and 3 give different prices",
		"standard_d2,dedicated,1\n":                                                               "needs a header",
	} {
		list, err := Read(strings.NewReader(file))
		price, _ := list.Hourly("web", "Standard_D2", event.Dedicated)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && fmt.Sprint(price) != want {
			t.Errorf("%q gives %v, %v; want %s", file, price, err, want)
		}
	}
}

func TestTheMostSpecificRowWins(t *testing.T) {
	list, err := Read(strings.NewReader("vm_size,pool,priority,price\nd*,,,1\nd2,,,2\nd2,,spot,3\n,gpu-*,dedicated,4\nf4,,dedicated,5\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		pool, vmSize string
		priority     event.Priority
		want         string
	}{
		{"web", "d8", event.Spot, "1 true"}, {"web", "D2", event.Dedicated, "2 true"}, {"web", "d2", event.Spot, "3 true"},
		{"GPU-1", "d2", event.Dedicated, "4 true"}, {"gpu-1", "", event.Dedicated, "4 true"},
		{"web", "f4", event.Spot, "0 false"}, {"web", "", event.Dedicated, "0 false"},
	} {
		if got := fmt.Sprint(list.Hourly(test.pool, test.vmSize, test.priority)); got != test.want {
			t.Errorf("%+v gives %s", test, got)
		}
	}
}

func FuzzPrices(f *testing.F) {
	f.Add("vm_size;priority;price\nstandard_d2;spot;1.250,5 €\n")
	f.Fuzz(func(t *testing.T, file string) {
		list, _ := Read(strings.NewReader(file))
		if price, _ := list.Hourly("web", "standard_d2", event.Spot); !(price >= 0 && price <= math.MaxFloat64) {
			t.Errorf("the price is %v", price)
		}
	})
}
