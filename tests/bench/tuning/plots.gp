# The plots of docs/internals/optimizer.md. `data` is the folder that build/tuning wrote.
set terminal svg size 900,330 font 'sans,12' background 'white'
set linetype 1 linecolor '#0072b2' linewidth 2
set linetype 2 linecolor '#d55e00' linewidth 2
set linetype 3 linecolor '#009e73' linewidth 2
set grid
set datafile missing 'inf'
methods = 'guided qes montecarlo'

set output 'docs/plots/searches.svg'
set multiplot layout 1,2
set logscale xy
set xlabel 'replays'
set ylabel 'work on fresh partitions, values a second'
do for [scenario in 'A C'] {
    set title 'Scenario '.scenario
    plot for [i=1:3] data.'/searches-'.scenario.'.txt' skip 1 using 1:i+1 with linespoints title word(methods, i)
}
unset multiplot

set output 'docs/plots/trade-offs.svg'
set multiplot layout 1,2
set title 'Fronts after 1,000 replays'
set key bottom left
set xlabel 'confidence'
set ylabel 'work, values a second'
set xtics (0.05, 0.1, 0.2, 0.5, 1, 2)
plot for [i=1:3] data.'/front-'.word(methods, i).'.txt' with linespoints pointtype 7 pointsize 0.4 title word(methods, i)
unset logscale
set xtics 0.1
set title 'Batch and continuous'
set xlabel 'unsteadiness'
set ylabel 'later partitions in the limits, %'
set yrange [0:100]
set key top right
plot data.'/modes.txt' skip 1 using 1:2 with linespoints title 'batch', '' skip 1 using 1:4 with linespoints title 'continuous'
unset multiplot
