package fleet

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
)

// VMSize returns the family and the cores of a VM size, as the list of the scope's region gives them or else as its name shows.
// The family is spelled as FamilyKey does. What neither shows is zero.
func (s *Scope) VMSize(name string) (event.VMSize, error) {
	summary, err := s.summarize()
	name = strings.ToLower(name)
	listed := summary.sizes[name]
	named := sizeByName(name)
	return event.VMSize{Family: cmp.Or(FamilyKey(listed.Family), named.Family), Cores: cmp.Or(listed.Cores, named.Cores)}, err
}

var familyFillers = strings.NewReplacer("standard", "", "family", "", " ", "", "_", "")

// FamilyKey evens out Azure's spellings of a VM family: "standardDSv3Family" is dsv3, and "Standard NCASv3_T4 Family" is ncasv3t4.
func FamilyKey(family string) string { return familyFillers.Replace(strings.ToLower(family)) }

var (
	// azureSize matches a series, a number, any constrained cores, features, an accelerator and a version.
	azureSize = regexp.MustCompile(`^standard_([a-z]+)(\d+)(?:-\d+)?([a-z]*)(?:_([a-uw-z][a-z0-9]*|v\d{3}))?(?:_(v\d))?$`)
	// googleSize matches a machine type, such as n1-standard-4. One with GPUs ends with their number instead of its cores.
	googleSize = regexp.MustCompile(`^([a-z]\d[a-z]?)-[a-z]+-(?:(\d+)$)?`)
	// sharedFeatures, more memory and RDMA, do not put a size in a family of its own.
	sharedFeatures = strings.NewReplacer("m", "", "r", "")
)

// sizeByName reads a name in lower case by its cloud's naming convention.
func sizeByName(name string) event.VMSize {
	match := googleSize.FindStringSubmatch(name)
	if match != nil {
		cores, _ := strconv.ParseInt(match[2], 10, 32) // 0 if there are none
		return event.VMSize{Family: match[1], Cores: cores}
	}
	match = azureSize.FindStringSubmatch(name)
	if match == nil {
		return event.VMSize{}
	}
	series, version := match[1], match[5]
	size := event.VMSize{Family: series + sharedFeatures.Replace(match[3]) + version + match[4]}
	if !numbersItsSizes(series, version) {
		size.Cores, _ = strconv.ParseInt(match[2], 10, 16) // the pattern admits only digits
	}
	return size
}

// numbersItsSizes reports whether a series is so old that the number in a name is not that of the cores: Standard_D3_v2 has four.
func numbersItsSizes(series, version string) bool {
	switch series {
	case "a", "g", "gs":
		return version == ""
	case "d", "ds":
		return version == "" || version == "v2"
	}
	return false
}
