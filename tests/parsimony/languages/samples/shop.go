package shop

import (
	"errors"
	"fmt"
)

const (
	Small = iota + 1
	Medium = Small * 2
	Large = Medium * 2
	Huge = Large * 2
)

type Cart struct {
	items map[string]int `json:"items"`
	owner func(id int) (string, error)
	limit []*Limit
	notes chan<- string
}

var prices = map[string][]int{
	"apple": {1, 2, 3},
	"pear":  {4, 5, 6},
	"plum":  {7, 8, 9},
	"quince": {10},
}

// Add puts an item in the cart.
func (c *Cart) Add(name string, count int) error {
	if count < 0 || name == "" {
		return errors.New("bad item")
	}
	before := c.items[name]
	c.items[name] = before + count
	defer func() { c.notes <- name }()
	fmt.Println(`added
	raw`, name)
	return nil
}

func Size(count int) int {
	switch {
	case count > 100:
		return Huge
	case count > 50 && count%2 == 0:
		fmt.Println("large", count)
		return Large
	case count > 10:
		return Medium
	default:
		return Small
	}
}

func Total(c *Cart) (sum int) {
	for name, count := range c.items {
		price := prices[name][0]
		price -= price / 10
		/* rounding
		   is the buyer's */
		sum += price * count
		fmt.Println(sum)
	}
	return
}

func Empty(c *Cart) bool { return len(c.items) == 0 }
