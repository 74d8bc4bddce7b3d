package pathway

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestAgreement(t *testing.T) {
	subpathways := []string{"a", "a", "a", "a", "b", "b", "b", "b"}
	// 2 of the 70 ways to assign these labels are as extreme.
	if a := testutil.Must(testAgreement(t.Context(), subpathways, []int32{1, 1, 1, 1, 2, 2, 2, 2}, 1)); a.Score != 1 ||
		math.Abs(a.P-2.0/70) > 0.012 {
		t.Errorf("the iassign table gives %+v", a)
	}
	if a := testutil.Must(testAgreement(t.Context(), subpathways, []int32{1, 1, 0, 0, 2, 2, 0, 0}, 1)); a.ChiSquare != 4 ||
		a.MaxChiSquare != 8 || a.Score != 0 {
		t.Errorf("too few guides give %+v", a)
	}
	if a := testutil.Must(testAgreement(t.Context(), subpathways, []int32{1, 1, 1, 1, 1, 1, 1, 0}, 1)); a.P != 1 ||
		a.Score != 0 {
		t.Errorf("one community gives %+v", a)
	}
}

func TestAgreementNullCalibration(t *testing.T) {
	const trialCount, guideCount = 400, 30
	random := rand.New(rand.NewPCG(1, 2))
	significantCount := 0
	for trial := range uint64(trialCount) {
		subpathways := make([]string, guideCount)
		communities := make([]int32, guideCount)
		for guide := range guideCount {
			subpathways[guide] = fmt.Sprint(guide * guide / 250)
			communities[guide] = random.Int32N(5) // Community 0 is a guide that was not recovered.
		}
		if testutil.Must(testAgreement(t.Context(), subpathways, communities, trial)).P <= 0.05 {
			significantCount++
		}
	}
	// The expected count is 20, with a standard deviation of 4.4.
	if significantCount < 7 || significantCount > 33 {
		t.Errorf("%d of %d null tables have p ≤ 0.05", significantCount, trialCount)
	}
}
