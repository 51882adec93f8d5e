package reader

import (
	"errors"

	"github.com/carbonload/carbonload/internal/carbon/format"
)

// dictionary is the local dictionary of one column in one blocklet.
type dictionary struct {
	values     values
	lengthSize int
	keys       []byte
	// places has, for each key, the place of its value, or -1.
	places []int32
}

func (d *dictionary) load(memory *budget, stored *format.Dictionary, compression format.Compression) error {
	codec, err := codecOf(compression)
	if err != nil {
		return err
	}
	if len(stored.Encoding.Meta) == 0 {
		return errors.New("it has no description")
	}
	meta, err := format.ParseMeta(stored.Encoding.Meta[0])
	if err != nil {
		return err
	}
	if d.lengthSize = 2; meta.Role == format.RoleLongDictionary {
		d.lengthSize = 4
	}
	if err := codec.inflate(memory, &d.values.data, stored.Values, anySize); err != nil {
		return err
	}
	count, err := d.values.split(memory, d.lengthSize)
	if err != nil {
		return err
	}
	if err := codec.inflate(memory, &d.keys, stored.Keys, 1<<(8*keyWidth)/8); err != nil {
		return err
	}
	if err := resize(memory, &d.places, 8*len(d.keys), 4); err != nil {
		return err
	}
	next := int32(0)
	for key := range d.places {
		if d.places[key] = -1; d.keys[key>>3]&(1<<(key&7)) != 0 {
			d.places[key] = next
			next++
		}
	}
	if int(next) != count {
		return errors.New("its keys do not match its values")
	}
	return nil
}

var nullText = []byte(format.NullText)

func (d *dictionary) lookUp(stored []byte) (text []byte, ok bool) {
	key := int(stored[0])<<16 | int(stored[1])<<8 | int(stored[2])
	switch {
	case key == format.NullKey:
		return nullText, true
	case key >= len(d.places) || d.places[key] < 0:
		return nil, false
	}
	place := d.places[key]
	return d.values.data[int(d.values.starts[place])+d.lengthSize : d.values.starts[place+1]], true
}
