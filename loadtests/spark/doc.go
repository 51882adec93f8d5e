// Package spark checks internal/expr against answers recorded from Apache Spark, which record.py renews.
package spark
