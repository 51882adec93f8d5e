import com.google.gson.Gson;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.carbondata.core.metadata.datatype.DataType;
import org.apache.carbondata.core.metadata.schema.table.CarbonTable;
import org.apache.carbondata.core.metadata.schema.table.column.ColumnSchema;
import org.apache.carbondata.core.scan.expression.Expression;
import org.apache.carbondata.core.scan.expression.logical.AndExpression;
import org.apache.carbondata.sdk.file.*;
import org.apache.hadoop.conf.Configuration;

/**
 * Answers many questions in one JVM. Each line of the input is a JSON list of carbon-cat's arguments. Without a filter
 * the answer is carbon-cat's rows; with one or two it is only the id of each row. A line with a dot ends each answer.
 */
public class Judge {
  static final Map<String, Map<String, DataType>> typesByFolder = new HashMap<>();

  public static void main(String[] none) throws Exception {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      Deque<String> args = new ArrayDeque<>(Arrays.asList(new Gson().fromJson(line, String[].class)));
      try {
        if (args.size() == 1) CarbonCat.run(args);
        else filter(args);
      } catch (Throwable failure) {
        failure.printStackTrace();
        System.out.println(String.valueOf(failure).replace('\n', ' '));
      }
      System.out.println(".");
    }
    System.exit(0);
  }

  static void filter(Deque<String> args) throws Exception {
    String folder = args.pop();
    if (!typesByFolder.containsKey(folder)) {
      Map<String, DataType> types = new HashMap<>();
      for (ColumnSchema column : CarbonTable.buildTable(folder, "schema", new Configuration()).getTableInfo().getFactTable().getListOfColumns())
        types.put(column.getColumnName(), column.getDataType());
      typesByFolder.put(folder, types);
    }
    Expression filter = CarbonCat.condition(args, typesByFolder.get(folder));
    if (!args.isEmpty()) filter = new AndExpression(filter, CarbonCat.condition(args, typesByFolder.get(folder)));
    CarbonReader<Object[]> all = CarbonReader.builder(folder, "t").projection(new String[] {"id"}).withRowRecordReader().filter(filter).build();
    StringBuilder ids = new StringBuilder();
    // A reader of several blocklets may give up at one that has no match, so each gets its own.
    for (CarbonReader<?> reader : all.split(Integer.MAX_VALUE)) {
      while (reader.hasNext()) ids.append(((Object[]) reader.readNextRow())[0]).append('\n');
      reader.close();
    }
    System.out.print(ids);
  }
}
