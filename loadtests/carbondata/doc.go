// Package carbondata holds the tests in which Apache CarbonData itself judges what EXPORT TABLE writes.
package carbondata
