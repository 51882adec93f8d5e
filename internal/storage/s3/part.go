package s3

import (
	"io"
	"sync"
)

// slabSize is the step in which a part grows, so that a small file takes little memory.
const slabSize = 256 << 10

var slabs = sync.Pool{New: func() any { return new([slabSize]byte) }}

// part is the body of one request, which must be at hand for as long as that may be repeated.
type part struct {
	// mutex keeps the HTTP client, which may read on after its request has failed, from slabs that were freed.
	mutex sync.Mutex
	slabs []*[slabSize]byte
	size  int64
}

func (p *part) append(data []byte) {
	for len(data) > 0 {
		if p.size == int64(len(p.slabs))*slabSize {
			p.slabs = append(p.slabs, slabs.Get().(*[slabSize]byte))
		}
		n := copy(p.slabs[p.size/slabSize][p.size%slabSize:], data)
		data, p.size = data[n:], p.size+int64(n)
	}
}

// cut moves the first size bytes, a whole number of slabs, to a new part.
func (p *part) cut(size int64) *part {
	count := size / slabSize
	first := &part{slabs: p.slabs[:count:count], size: size}
	p.slabs, p.size = p.slabs[count:], p.size-size
	return first
}

func (p *part) reader() io.ReadSeeker { return io.NewSectionReader(p, 0, p.size) }

// ReadAt is called only for bytes that the part has had.
func (p *part) ReadAt(data []byte, offset int64) (n int, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.slabs == nil {
		return 0, io.ErrClosedPipe
	}
	for n < len(data) {
		at := offset + int64(n)
		n += copy(data[n:], p.slabs[at/slabSize][at%slabSize:])
	}
	return n, nil
}

func (p *part) free() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, slab := range p.slabs {
		slabs.Put(slab)
	}
	p.slabs = nil
}
