package figure

import (
	"fmt"
	"image/color"
)

// Color is an opaque colour. The zero value stands for a default, not for black.
type Color = color.NRGBA

func rgb(hex uint32) Color {
	return Color{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

// Okabe and Ito's colours, which stay apart under each kind of colour blindness.
var (
	Blue       = rgb(0x0072b2)
	Orange     = rgb(0xe69f00)
	Green      = rgb(0x009e73)
	Vermilion  = rgb(0xd55e00)
	SkyBlue    = rgb(0x56b4e9)
	Purple     = rgb(0xcc79a7)
	Yellow     = rgb(0xf0e442)
	Black      = rgb(0x000000)
	Categories = [...]Color{Blue, Orange, Green, Vermilion, SkyBlue, Purple, Yellow, Black}
)

var (
	// Grey is for what belongs to no category.
	Grey = rgb(0xc8c8c8)
	// EdgeBands are for edges in three bands of strength, best first. They differ in lightness alone.
	EdgeBands = [...]Color{rgb(0x4d5866), rgb(0x929ca8), rgb(0xc3c9d0)}

	textColor, secondaryTextColor, gridColor, white = rgb(0x1a1a1a), rgb(0x555555), rgb(0xe8e8e8), rgb(0xffffff)
)

// Category returns the colour of the i-th category. The colours repeat after the eighth.
func Category(i int) Color { return Categories[i%len(Categories)] }

// Hex returns a colour as CSS writes it.
func Hex(c Color) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// blend interpolates linearly between from, at fraction 0, and to, at fraction 1.
func blend(from, to Color, fraction float64) Color {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + fraction*(float64(b)-float64(a)) + 0.5) }
	return Color{R: mix(from.R, to.R), G: mix(from.G, to.G), B: mix(from.B, to.B), A: 255}
}

func withOpacity(c Color, opacity float64) Color {
	c.A = uint8(255 * opacity)
	return c
}
